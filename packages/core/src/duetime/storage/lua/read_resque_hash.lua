#!lua flags=no-writes
-- ARGV: 'schedules' or 'last_runs', and how far it has been read
-- Returns: one step of HSCAN
--include resque
return redis.call('HSCAN', resque[ARGV[1]], ARGV[2], 'COUNT', 200)
