#!lua flags=allow-oom
-- Forgets a process, unless it still holds jobs.
-- ARGV: process id
--include keys
if redis.call('EXISTS', keys.held .. ARGV[1]) == 1 then return end
redis.call('ZREM', keys.leases, ARGV[1])
redis.call('HDEL', keys.processes, ARGV[1])
