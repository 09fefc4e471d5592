#!lua flags=allow-oom
-- Says that processes are alive.
-- ARGV: format version, lease (ms), then (process id, description) for each
-- Returns: when this data set began (it changes if Redis loses everything), the processes whose
--          leases ran out, and 1 if a daemon leads
--include keys
--include clock
redis.call('SET', keys.format, ARGV[1], 'NX')
redis.call('SET', keys.born, digits(now_us), 'NX')
for i = 3, #ARGV, 2 do
  redis.call('HSET', keys.processes, ARGV[i], ARGV[i + 1])
  redis.call('ZADD', keys.leases, digits(now + ARGV[2]), ARGV[i])
end
return {
  redis.call('GET', keys.born),
  redis.call('ZRANGEBYSCORE', keys.leases, '-inf', '(' .. digits(now), 'LIMIT', 0, 100),
  redis.call('EXISTS', keys.leader),
}
