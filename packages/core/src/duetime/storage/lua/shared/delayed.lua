-- Finding and removing delayed jobs. delay.lua says how they are kept.
--include delay
--include payload
local function place_of(payload) return at_of(payload) .. stamp_of(payload) end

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
