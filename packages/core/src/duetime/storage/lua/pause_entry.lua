#!lua flags=allow-oom
-- ARGV: name, '1' to pause or '0' to resume
-- Returns: 1 if that changed anything, 0 if not, -1 if there is no such entry
--include entries
local name, entry = ARGV[1], keys.entry .. ARGV[1]
if not redis.call('ZSCORE', keys.entries, name) then return -1 end
if ARGV[2] == '1' then
  if redis.call('HSETNX', entry, 'paused', '1') == 0 then return 0 end
else
  if redis.call('HDEL', entry, 'paused') == 0 then return 0 end
  redis.call('HSET', entry, 'quiet_until', digits(now)) -- due times up to here were paused, seen or not
end
changed(name)
wake('daemons', 'entries')
return 1
