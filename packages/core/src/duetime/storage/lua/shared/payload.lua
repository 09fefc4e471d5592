-- Reads a payload's head, whose order and widths payload.py fixes:
--   {"at":<13 digits>,"ref":"<stamp, 16><match, 12>"[,"id":"..."],"queue":"...","class":"..."
--   [,"entry":"...","row":n][,"retries":n] ...
-- Payloads are never decoded here: cjson would round their numbers.
local sub, match = string.sub, string.match
local NAMES_START = 58
local PART_BYTES = 1024

local function dated(at, body) return '{"at":' .. at .. body end
local function body_of(payload) return sub(payload, 20) end
local function at_of(payload) return sub(payload, 7, 19) end
local function ref_of(payload) return sub(payload, 28, 55) end
local function stamp_of(payload) return sub(payload, 28, 43) end
local function match_of(payload) return sub(payload, 44, 55) end
local function is_ours(payload) return match(payload, '^{"at":%d+,"ref":"') ~= nil end

local function unescaped(text)
  return string.find(text, '\\', 1, true) and cjson.decode('"' .. text .. '"') or text
end

local function permanent_id_of(payload)
  local id = match(payload, '^"id":"([^"]*)"', NAMES_START)
  return id and is_ours(payload) and unescaped(id) or nil
end

local function escaped_queue_of(payload)
  return match(payload, '^"queue":"([^"]*)', NAMES_START)
    or match(payload, '^"id":"[^"]*","queue":"([^"]*)', NAMES_START)
end

local function queue_of(payload) return unescaped(escaped_queue_of(payload)) end
local function job_of(payload) return unescaped(match(payload, '","class":"([^"]*)', NAMES_START)) end

local function is_retry(payload)
  local _, class_end = string.find(payload, '","class":"[^"]*"', NAMES_START)
  return match(payload, '^,"retries":', class_end + 1)
    or match(payload, '^,"entry":"[^"]*","row":%d+,"retries":', class_end + 1)
end

-- The entry and history row of a schedule's run.
local function run_of(payload)
  local name, row = match(payload, '^"queue":"[^"]*","class":"[^"]*","entry":"([^"]*)","row":(%d+)', NAMES_START)
  if name and is_ours(payload) then return unescaped(name), tonumber(row) end
end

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
