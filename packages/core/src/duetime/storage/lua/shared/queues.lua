-- Putting jobs on lists.
--include failures
local function push(kind, name, payloads, command)
  local list = kind .. ':' .. name
  local length = redis.pcall(command or 'RPUSH', list_key(list), unpack(payloads))
  if type(length) == 'table' then return length.err end
  if length == #payloads then -- it was empty, so whoever serves it may be asleep
    redis.call('SADD', lists_key(kind), name)
    wake(kind, name)
  end
end

-- For jobs already in our care: a list that takes none must not lose them or block the others.
local function deliver(kind, name, payloads, command)
  local refusal = push(kind, name, payloads, command)
  if not refusal then return end
  for _, payload in ipairs(payloads) do
    local id = permanent_id_of(payload)
    if id then redis.call('HDEL', keys.ids, id) end
    id = id or is_ours(payload) and ref_of(payload) or redis.sha1hex(payload .. digits(now_us))
    fail(id, payload, {queue = name, reason = 'Redis refused to queue the job: ' .. refusal})
  end
end

local function grouped(payloads, escaped_name_of)
  local groups, name, group, count = {}, nil, nil, 0
  for i = 1, #payloads do
    local payload = payloads[i]
    local its_name = escaped_name_of(payload)
    if its_name ~= name then
      name, group = its_name, groups[its_name] or {}
      groups[name], count = group, #group
    end
    count = count + 1
    group[count] = payload
  end
  return groups
end

-- Sends jobs to their queues or, if they have queueing hooks, to whoever has the code.
local function dispatch(payloads)
  if redis.call('EXISTS', keys.hooked) == 1 then
    local plain, hooked, has_hooks = {}, {}, {}
    for _, payload in ipairs(payloads) do
      local job = job_of(payload)
      if has_hooks[job] == nil then has_hooks[job] = redis.call('SISMEMBER', keys.hooked, job) == 1 end
      table.insert(has_hooks[job] and hooked or plain, payload)
    end
    for job, group in pairs(grouped(hooked, job_of)) do deliver('hooks', job, group) end
    payloads = plain
  end
  for queue, group in pairs(grouped(payloads, escaped_queue_of)) do deliver('queue', unescaped(queue), group) end
end
