#!lua flags=no-writes
-- ARGV: from and to (bounds in `due`), how many to skip, and how many to read
-- Returns: how many jobs lie between the bounds, and the members read
--include keys
local before, skip = redis.call('ZLEXCOUNT', keys.due, '-', ARGV[1]), tonumber(ARGV[3])
local total = redis.call('ZLEXCOUNT', keys.due, ARGV[1], ARGV[2])
local count = math.min(tonumber(ARGV[4]), total - skip)
return {total, count > 0 and redis.call('ZRANGE', keys.due, before + skip, before + skip + count - 1) or {}}
