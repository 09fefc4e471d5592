-- Whether an entry's last run is still in our care. One that another program's worker took, or
-- whose queue was deleted, never reports an end, and must not block the entry for ever.
--include delayed
local LONGEST_SEARCHED = 200 -- a longer list is taken to hold the run
local seen_refs, searched = {}, {}

local function see(payloads)
  for _, payload in ipairs(payloads) do seen_refs[ref_of(payload)] = true end
end

local function is_under_way(entry, ref)
  local names = redis.call('HGET', entry, 'active_names')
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
