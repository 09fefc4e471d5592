-- Taking jobs off lists into a process's held hash, each under a slot: '<token>.<n> <list>'.
--include permanent
local CLAIM_STEP, CLAIM_BYTES, CLAIM_READS = 100, 500000, 1000

-- A stale copy of a permanent id is dropped; a current one waits while an older one runs.
local function may_start(payload, kind)
  local id = permanent_id_of(payload)
  if not id then return true end
  if not is_current(id, payload) then return false end
  if kind == 'hooks' or redis.call('HSETNX', keys.ids_running, id, ref_of(payload)) == 1 then return true end
  redis.call('HSET', keys.ids_parked, id, payload)
  return false
end

-- Returns the slots and payloads, in turn, and whether the lists ran dry.
local function claim(held, token, wanted, kind, names)
  local claimed, count, bytes, reads = {}, 0, 0, 0
  local any_paused = kind ~= 'hooks' and redis.call('EXISTS', keys.paused) == 1
  local function has_room() return count < wanted and bytes < CLAIM_BYTES and reads < CLAIM_READS end
  for _, name in ipairs(names) do
    if not has_room() then break end
    local paused = any_paused and redis.call('SISMEMBER', keys.paused, name) == 1
    local list = kind .. ':' .. name
    local slot_end = ' ' .. list
    while not paused and has_room() do
      local step = math.min(wanted - count, CLAIM_STEP)
      local payloads = redis.pcall('LPOP', list_key(list), step) or {}
      for i = 1, #payloads do
        local payload = payloads[i]
        if may_start(payload, kind) then
          count, bytes = count + 1, bytes + #payload
          claimed[2 * count - 1], claimed[2 * count] = token .. count .. slot_end, payload
        end
      end
      reads = reads + #payloads
      if #payloads < step then
        if kind ~= 'queue' then redis.call('SREM', lists_key(kind), name) end
        break
      end
    end
  end
  if count > 0 then redis.call('HSET', held, unpack(claimed)) end
  return claimed, has_room()
end
