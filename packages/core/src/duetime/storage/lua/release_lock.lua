#!lua flags=allow-oom
-- ARGV: the lock's name ('' for the leader's), the holder
--include keys
local lock = ARGV[1] == '' and keys.leader or prefix .. ARGV[1]
if redis.pcall('GET', lock) == ARGV[2] then
  redis.call('DEL', lock)
  wake('daemons', 'lock')
end
