#!lua flags=no-writes
-- Returns: the published jobs' names and queues, in turn
--include keys
return redis.call('HGETALL', keys.jobs)
