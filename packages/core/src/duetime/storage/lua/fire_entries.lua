#!lua
-- Deals with entries' due times: for each, if it is still as the daemon read it, queues the runs,
-- writes the history and advances the cursor. So no due time is dealt with twice, whoever leads.
-- ARGV: JSON list of `Firing` (entries.py), and the time that they were planned for, if ahead
-- Returns: the ids of the runs queued
--include entries
--include overlap
--include queues
--include resque_firing
local payloads, queued = {}, {}
if now < tonumber(ARGV[2]) then return queued end

local function set_aside(name)
  redis.call('ZADD', entries_broken, 0, name)
  redis.call('ZREM', entries_next, name)
end

-- A backfill may queue due times that no daemon has yet reached. Plans leave those out.
local function forget_backfilled(entry, backfilled, cursor)
  for due in string.gmatch(backfilled, '%d+') do
    if tonumber(due) > cursor then return end
  end
  redis.call('HDEL', entry, 'backfilled')
end

local function fire(name, revision, from, cursor, next_due, skipped, runs, run, overlap)
  local entry = keys.entry .. name
  local stored = redis.pcall('HMGET', entry, 'revision', 'cursor', 'backfilled', 'expect')
  if (stored[1] or '') ~= revision or (stored[2] or '') ~= from then return end
  if cursor == cjson.null then return set_aside(name) end

  local turn = resque_turn(entry)
  if turn == 'ruby' then -- it deals with these due times, and our history cannot say how
    skipped, runs = {}, {}
    redis.call('HSET', entry, 'horizon', digits(cursor))
  end

  for _, gap in ipairs(skipped) do
    add_skipped(name, unpack(gap))
    count_outcome(gap[1], gap[4])
  end
  if stored[3] then forget_backfilled(entry, stored[3], cursor) end
  local active = not overlap and #runs > 0 and any_under_way(name)
  for _, due_and_ref in ipairs(runs) do
    local due, ref = unpack(due_and_ref)
    if active then
      add_skipped(name, 'overlapping', due, due, 1, '')
      count_outcome('overlapping', 1)
    else
      payloads[#payloads + 1], queued[#queued + 1] = start_run(name, 'scheduled', due, ref, run), ref
      redis.call('HSET', entry, 'active', ref, 'active_names', run[1])
      if turn then note_resque_run(name, turn, due) end
    end
  end

  if next_due == cjson.null then
    redis.call('HSET', entry, 'cursor', digits(cursor))
    redis.call('HDEL', entry, 'next')
    redis.call('ZREM', entries_next, name)
  else
    next_due = digits(next_due)
    redis.call('HSET', entry, 'cursor', digits(cursor), 'next', next_due)
    redis.call('ZADD', entries_next, next_due, name)
  end
  if stored[4] then pcall(expect_success, name) end -- nothing may fail once the cursor has moved
end

local any_transient = redis.call('EXISTS', entries_transient) == 1
for _, firing in ipairs(cjson.decode(ARGV[1])) do
  local before = #payloads
  if not pcall(fire, unpack(firing)) then -- it is corrupt, and the others' runs must still be queued
    for i = #payloads, before + 1, -1 do payloads[i], queued[i] = nil, nil end
    set_aside(firing[1])
  end
  if any_transient then redis.call('ZADD', entries_transient, 'XX', 'LT', digits(now), firing[1]) end
end
if #payloads > 0 then dispatch(payloads) end
return queued
