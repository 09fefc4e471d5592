#!lua flags=allow-oom
-- Takes or renews a lock. A lock that someone left without a fitting expiry is given one.
-- ARGV: the lock's name ('' for the leader's), the holder, lease (ms)
-- Returns: 0 if the caller holds it, else the milliseconds until it may be free
--include keys
local lock, holder, lease = ARGV[1] == '' and keys.leader or prefix .. ARGV[1], ARGV[2], tonumber(ARGV[3])
local current = redis.pcall('GET', lock)
if not current or current == holder then
  redis.call('SET', lock, holder, 'PX', lease)
  return 0
end
local left = redis.call('PTTL', lock)
if left < 0 or (left > lease and lock == keys.leader) then
  redis.call('PEXPIRE', lock, lease)
  left = lease
end
return left + 1
