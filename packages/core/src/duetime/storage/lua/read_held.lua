#!lua flags=no-writes
-- ARGV: process id, the most bytes wanted of each payload (-1 for all)
-- Returns: its slots and payloads, in turn
--include keys
local held = redis.call('HGETALL', keys.held .. ARGV[1])
for i = 2, #held, 2 do held[i] = string.sub(held[i], 1, ARGV[2]) end
return held
