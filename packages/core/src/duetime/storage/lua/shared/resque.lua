-- resque-scheduler's keys, and the few that its stand-in keeps beside them.
--include keys
--include clock
local resque = {
  seconds = prefix .. 'delayed_queue_schedule',
  delayed = prefix .. 'delayed:', -- + second
  timestamps = prefix .. 'timestamps:', -- + the job's JSON
  last_runs = prefix .. 'delayed:last_enqueued_at',
  schedules = prefix .. 'persistent_schedules',
  changed = prefix .. 'schedules_changed',

  lock_of_source = prefix .. 'stand_in:locks', -- the sources whose entries Ruby has too
  claim = prefix .. 'stand_in:claim:', -- + lock: '<process id> <host:pid>' while a stand-in holds it
  ruby_seen = prefix .. 'stand_in:ruby_seen:', -- + lock: when Ruby was last seen to hold it
}

-- Ruby puts the namespace in its lock's name, and its client then prefixes it again.
local function resque_lock_key(lock) return prefix .. prefix .. lock end

-- The lock's holder, if any, and that holder's process id if it is a stand-in.
local function resque_holder(lock)
  local holder = redis.call('GET', resque_lock_key(lock))
  local id, claimed = string.match(redis.call('GET', resque.claim .. lock) or '', '^(%S+) (.*)')
  return holder, holder == claimed and id or false
end
