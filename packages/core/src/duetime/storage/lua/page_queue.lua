#!lua flags=no-writes
-- Reads a queue from its front. Long payloads make the page shorter, as each must be fetched whole.
-- ARGV: queue, how many to skip, and how many to read
-- Returns: its length, and the first part of each payload
--include keys
--include payload
local MAX_BYTES = 8000000
local key, skip = list_key('queue:' .. ARGV[1]), tonumber(ARGV[2])
local length = redis.pcall('LLEN', key)
if type(length) == 'table' then length = 0 end
local parts, bytes = {}, 0
for index = skip, math.min(skip + ARGV[3], length) - 1 do
  local payload = redis.call('LINDEX', key, index)
  parts[#parts + 1], bytes = sub(payload, 1, PART_BYTES), bytes + #payload
  if bytes > MAX_BYTES then break end
end
return {length, parts}
