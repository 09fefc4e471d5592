#!lua flags=allow-oom
-- Tells processes without the code which queue each job uses, and which have queueing hooks.
-- ARGV: (name, queue or '', '1' if it has such hooks) for each job
--include keys
for i = 1, #ARGV, 3 do
  redis.call('HSET', keys.jobs, ARGV[i], ARGV[i + 1])
  redis.call(ARGV[i + 2] == '1' and 'SADD' or 'SREM', keys.hooked, ARGV[i])
end
