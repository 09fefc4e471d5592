-- What can be done to delayed jobs once they are found.
--include delayed
--include queues
local function redated(members, at)
  local payloads = {}
  for i, member in ipairs(members) do payloads[i] = dated(at(member), body_of(whole(member))) end
  return payloads
end

local changes = {}

function changes.cancel(members)
  undelay(members)
  for _, member in ipairs(members) do
    local id = permanent_id_of(member)
    if id then redis.call('HDEL', keys.ids, id) else record_run(member, 'cancelled', {}) end
  end
end

function changes.promote(members)
  dispatch(redated(members, function(member) return digits(math.min(now, tonumber(at_of(member)))) end))
  undelay(members)
end

function changes.reschedule(members, when)
  local at = digits(moment_of(when))
  local payloads = redated(members, function() return at end)
  undelay(members)
  delay(payloads)
end

function changes.none() end

local function change(verb, members, when)
  if #members > 0 then changes[verb](members, when) end
  return #members
end
