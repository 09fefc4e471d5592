#!lua flags=no-writes
-- ARGV: process id, the most bytes wanted of each payload (-1 for all), '1' to read only if its lease has run out
-- Returns: its slots and payloads, in turn
--include keys
--include clock
if ARGV[3] == '1' and tonumber(redis.call('ZSCORE', keys.leases, ARGV[1]) or 0) >= now then return {} end
local held = redis.call('HGETALL', keys.held .. ARGV[1])
for i = 2, #held, 2 do held[i] = string.sub(held[i], 1, ARGV[2]) end
return held
