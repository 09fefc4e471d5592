#!lua flags=allow-oom
-- Starts entries' timing from now, as Ruby has dealt with all that came before.
-- ARGV: the lock's name if that completes the takeover, else ''; then the entries' names
--include entries
--include resque
for i = 2, #ARGV do
  local name, entry = ARGV[i], keys.entry .. ARGV[i]
  if redis.call('ZSCORE', keys.entries, name) then
    redis.call('HSET', entry, 'horizon', start_from_now(name, redis.call('HGET', entry, 'cursor')))
    changed(name)
  end
end
if ARGV[1] ~= '' then redis.call('DEL', resque.ruby_seen .. ARGV[1]) end
wake('daemons', 'entries')
