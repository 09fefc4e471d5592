#!lua flags=no-writes
-- ARGV: bounds in `due`
-- Returns: how many jobs lie before each
--include keys
local counts = {}
for i, bound in ipairs(ARGV) do counts[i] = redis.call('ZLEXCOUNT', keys.due, '-', bound) end
return counts
