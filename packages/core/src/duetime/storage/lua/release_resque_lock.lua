#!lua flags=allow-oom
-- ARGV: the lock's name, process id
--include resque
local _, stand_in = resque_holder(ARGV[1])
if stand_in == ARGV[2] then
  redis.call('DEL', resque_lock_key(ARGV[1]), resque.claim .. ARGV[1])
  wake('daemons', 'lock')
end
