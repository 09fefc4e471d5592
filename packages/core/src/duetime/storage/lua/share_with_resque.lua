#!lua flags=allow-oom
-- Says that Ruby has these sources' entries too, and fires them whenever it holds this lock.
-- ARGV: the lock's name, then the sources
--include resque
for i = 2, #ARGV do redis.call('HSET', resque.lock_of_source, ARGV[i], ARGV[1]) end
