-- Whether any of an entry's runs is still in our care: `active`, its last scheduled one, or those in
-- `also_active`, which were queued by hand or retried. One that another program's worker took, or
-- whose queue was deleted, never reports an end, and must not block the entry for ever.
--include delayed
local LONGEST_SEARCHED = 200 -- a longer list is taken to hold the run
local seen_refs, searched = {}, {}

local function see(payloads)
  for _, payload in ipairs(payloads) do seen_refs[ref_of(payload)] = true end
end

local function is_under_way(ref, names)
  if not names or member_by_ref(ref) then return true end
  local head = dated(digits(now), ',"ref":"' .. ref .. names)
  for _, list in ipairs({'queue:' .. queue_of(head), 'alone:' .. queue_of(head), 'hooks:' .. job_of(head)}) do
    local length = not searched[list] and redis.pcall('LLEN', list_key(list))
    if type(length) == 'number' then
      if length > LONGEST_SEARCHED then return true end
      see(redis.call('LRANGE', list_key(list), 0, -1))
      searched[list] = true
    end
  end
  if not seen_refs[ref] and not searched.held then
    for _, process in ipairs(redis.call('ZRANGE', keys.leases, 0, -1)) do see(redis.call('HVALS', keys.held .. process)) end
    searched.held = true
  end
  return seen_refs[ref]
end

local function any_under_way(name)
  local active, names = unpack(redis.call('HMGET', keys.entry .. name, 'active', 'active_names'))
  if active and is_under_way(active, names) then return true end
  local others = redis.call('HGETALL', keys.also_active .. name)
  for i = 1, #others, 2 do
    if is_under_way(others[i], others[i + 1]) then return true end
    redis.call('HDEL', keys.also_active .. name, others[i])
  end
  return false
end
