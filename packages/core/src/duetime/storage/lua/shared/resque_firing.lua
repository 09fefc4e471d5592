-- What firing must heed for an entry that resque-scheduler has too. It holds whichever daemon fires.
--include resque
local RUBY_LINGERS_MS = 3000 -- Ruby may have fired just before it let go; a takeover ends this wait
local shares_entries = redis.call('EXISTS', resque.lock_of_source) == 1

-- Who fires the entry: 'ruby', a 'stand_in', or 'others' (any daemon). Nil if Ruby does not know it.
local function resque_turn(entry)
  local lock = shares_entries and redis.call('HGET', resque.lock_of_source, redis.call('HGET', entry, 'source') or '')
  if not lock then return nil end
  local holder, stand_in = resque_holder(lock)
  if holder and not stand_in then redis.call('SET', resque.ruby_seen .. lock, digits(now)) end
  if now - (redis.call('GET', resque.ruby_seen .. lock) or 0) < RUBY_LINGERS_MS then return 'ruby' end
  return stand_in and 'stand_in' or 'others'
end

-- As Ruby's Time#to_s. Scripts have no calendar; the arithmetic holds from 1970 to 2099.
local function ruby_time(ms)
  local floor = math.floor
  local seconds = floor(ms / 1000)
  local days = floor(seconds / 86400) + 671 -- since 1 March 1968, so that a leap day ends its year
  local year = floor((4 * days + 3) / 1461)
  local day = days - floor(1461 * year / 4)
  local month = floor((5 * day + 2) / 153)
  return string.format('%d-%02d-%02d %02d:%02d:%02d +0000',
    1968 + year + floor(month / 10), (month + 2) % 12 + 1, day - floor((153 * month + 2) / 5) + 1,
    floor(seconds / 3600) % 24, floor(seconds / 60) % 60, seconds % 60)
end

local function note_resque_run(name, turn, due)
  redis.call('HSET', resque.last_runs, name, ruby_time(due))
  -- Resque's workers never report an end, so the run would block a later `overlap: false` for ever.
  if turn == 'stand_in' then redis.call('HDEL', keys.entry .. name, 'active') end
end
