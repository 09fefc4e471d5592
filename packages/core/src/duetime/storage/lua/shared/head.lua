-- The start of a payload, whose widths payload.py fixes: {"at":<13 digits>,"ref":"<stamp, 16><match, 12>"
local sub = string.sub
local PART_BYTES = 1024

local function dated(at, body) return '{"at":' .. at .. body end
local function body_of(payload) return sub(payload, 20) end
local function at_of(payload) return sub(payload, 7, 19) end
local function ref_of(payload) return sub(payload, 28, 55) end
local function stamp_of(payload) return sub(payload, 28, 43) end
local function match_of(payload) return sub(payload, 44, 55) end

-- A long payload is kept in two parts, so that reading a page of them costs a bounded amount.
local function first_part(payload, rest_key, field)
  if #payload < PART_BYTES then return payload end
  redis.call('HSET', rest_key, field, sub(payload, PART_BYTES + 1))
  return sub(payload, 1, PART_BYTES)
end

local function joined(part, rest_key, field)
  if #part < PART_BYTES then return part end
  return part .. (redis.call('HGET', rest_key, field) or '')
end
