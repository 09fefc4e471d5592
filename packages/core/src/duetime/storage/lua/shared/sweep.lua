-- A sweep changes many delayed jobs, in steps. A job that it has moved may run, repeat or retry, and
-- so be met again further on: a set of the ids that it has met keeps it from moving any twice.
--include keys
--include payload
local SWEEP_KEPT_S = 3600 -- after the latest step of one that was broken off

local function not_yet_swept(members, token, is_last)
  local key, fresh = keys.swept .. token, members
  if is_last and redis.call('EXISTS', key) == 0 then return members end
  if #members > 0 then
    local ids = {}
    for i, member in ipairs(members) do ids[i] = permanent_id_of(member) or ref_of(member) end
    fresh = {}
    for i, is_swept in ipairs(redis.call('SMISMEMBER', key, unpack(ids))) do
      if is_swept == 0 then fresh[#fresh + 1] = members[i] end
    end
    redis.call('SADD', key, unpack(ids))
  end
  if is_last then redis.call('UNLINK', key) else redis.call('EXPIRE', key, SWEEP_KEPT_S) end
  return fresh
end
