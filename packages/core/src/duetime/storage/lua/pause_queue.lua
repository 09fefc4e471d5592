#!lua flags=allow-oom
-- ARGV: queue, '1' to pause or '0' to resume
-- Returns: 1 if that changed anything
--include keys
if ARGV[2] == '1' then return redis.call('SADD', keys.paused, ARGV[1]) end
wake('queue', ARGV[1])
return redis.call('SREM', keys.paused, ARGV[1])
