-- Delayed jobs. The members of `due` are the payloads themselves, all scored 0, so they sort
-- as text: by due time, then by stamp. The index maps a match to the place of one such job,
-- and further jobs with the same match are in its `alike` hash.
--include keys
--include clock
--include payload
local WAKE_WITHIN_MS = 5000 -- the daemon's own poll finds anything later

-- The start of a new job's payload. `when` is '' for one that goes straight to its queue.
local function head_for(when) return dated(digits(when == '' and now or moment_of(when)), '') end

local function place_of(payload) return at_of(payload) .. stamp_of(payload) end

local function delay(payloads)
  local members, earliest = {}, '9999999999999'
  for i = 1, #payloads do
    local payload = payloads[i]
    local at, stamp, alike = at_of(payload), stamp_of(payload), match_of(payload)
    if redis.call('HSETNX', keys.due_index, alike, at .. stamp) == 0 then
      redis.call('HSET', keys.due_alike .. alike, stamp, at)
    end
    members[2 * i - 1] = '0'
    members[2 * i] = #payload < PART_BYTES and payload or first_part(payload, keys.due_rest, ref_of(payload))
    if at ~= earliest and at < earliest then earliest = at end
  end
  redis.call('ZADD', keys.due, unpack(members))
  if earliest - now < WAKE_WITHIN_MS and redis.call('ZLEXCOUNT', keys.due, '-', '(' .. dated(earliest, '')) == 0 then
    wake('daemons', 'delayed')
  end
end

local function whole(member)
  return #member < PART_BYTES and member or joined(member, keys.due_rest, ref_of(member))
end

-- Removes these members from the `alike` hashes that hold them. Returns the matches of the others.
local function unindex_alike(members, matches)
  local places, indexed = redis.call('HMGET', keys.due_index, unpack(matches)), {}
  for i = 1, #members do
    if places[i] == place_of(members[i]) then
      indexed[#indexed + 1] = matches[i]
    else
      redis.call('HDEL', keys.due_alike .. matches[i], stamp_of(members[i]))
    end
  end
  return indexed
end

-- Forgets the rest about members that have just left `due`.
local function unindex(members)
  local matches = {}
  for i = 1, #members do
    local member = members[i]
    matches[i] = match_of(member)
    if #member >= PART_BYTES then redis.call('HDEL', keys.due_rest, ref_of(member)) end
  end
  local any_alike = redis.call('HLEN', keys.due_index) ~= redis.call('ZCARD', keys.due) + #members
  if any_alike then matches = unindex_alike(members, matches) end
  if #matches > 0 then redis.call('HDEL', keys.due_index, unpack(matches)) end
end

local function undelay(members)
  redis.call('ZREM', keys.due, unpack(members))
  unindex(members)
end

local function member_at(at, ref)
  local head = dated(at, ',"ref":"' .. ref)
  return redis.call('ZRANGEBYLEX', keys.due, '[' .. head, '(' .. head .. '\255', 'LIMIT', 0, 1)[1]
end

local function member_by_ref(ref)
  local stamp, alike = sub(ref, 1, 16), sub(ref, 17)
  local place = redis.call('HGET', keys.due_index, alike)
  local at = place and sub(place, 14) == stamp and sub(place, 1, 13)
    or redis.call('HGET', keys.due_alike .. alike, stamp)
  return at and member_at(at, ref) or nil
end

local function member_by_id(id) return member_by_ref(redis.call('HGET', keys.ids, id) or id) end
