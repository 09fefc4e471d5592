-- The names that follow a payload's ref, in the order that payload.py fixes:
--   [,"id":"..."],"queue":"...","class":"..."[,"entry":"...","row":n][,"retries":n] ...
-- Payloads are never decoded here: cjson would round their numbers.
--include head
local match = string.match
local NAMES_START = 58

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
