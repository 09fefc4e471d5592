#!lua flags=allow-oom
-- Takes or renews resque-scheduler's lock. Ruby's hold must run out; a stand-in's ends with its lease.
-- ARGV: the lock's name, process id, 'host:pid', timeout (ms)
-- Returns: 'renewed', 'taken', 'taken_from_ruby', 'ruby' or 'stand_in', and the holder
--include resque
local lock, id, name, timeout = unpack(ARGV)
local key = resque_lock_key(lock)
local holder, stand_in = resque_holder(lock)
if holder and not stand_in then
  redis.call('SET', resque.ruby_seen .. lock, digits(now))
  redis.call('PEXPIRE', key, timeout, 'NX')
  return {'ruby', holder}
end
if stand_in and stand_in ~= id and tonumber(redis.call('ZSCORE', keys.leases, stand_in) or 0) >= now then
  return {'stand_in', holder}
end
redis.call('SET', key, name, 'PX', timeout)
redis.call('SET', resque.claim .. lock, id .. ' ' .. name, 'PX', timeout)
if redis.call('EXISTS', resque.ruby_seen .. lock) == 1 then return {'taken_from_ruby', name} end
return {stand_in == id and 'renewed' or 'taken', name}
