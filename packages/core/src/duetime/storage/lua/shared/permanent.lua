-- Permanent ids. `ids` maps each to the ref of its current generation, in every state; a claim
-- drops a copy with any other ref.
--include delayed
--include failures
local function is_current(id, payload) return redis.call('HGET', keys.ids, id) == ref_of(payload) end

-- Ends the id's current generation, wherever it is. Says whether there was one.
local function revoke(id)
  local failed = forget_failure(id)
  local ref = redis.call('HGET', keys.ids, id)
  if not ref then return failed end
  local member = member_by_ref(ref)
  if member then undelay({member}) end
  redis.call('HDEL', keys.ids_parked, id)
  redis.call('HDEL', keys.ids, id)
  return true
end

-- Makes this payload its id's current generation, unless one exists that must be left alone.
local function admit(id, payload, replace)
  if not replace and redis.call('HEXISTS', keys.ids, id) == 1 then return false end
  revoke(id)
  redis.call('HSET', keys.ids, id, ref_of(payload))
  return true
end
