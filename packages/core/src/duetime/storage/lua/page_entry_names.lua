#!lua flags=no-writes
-- ARGV: 'name' or 'next' for the order, how many to skip, and how many to read
-- Returns: how many entries that order holds, and the names read
--include entries
local index = ARGV[1] == 'next' and entries_next or keys.entries
return {redis.call('ZCARD', index), redis.call('ZRANGE', index, ARGV[2], ARGV[2] + ARGV[3] - 1)}
