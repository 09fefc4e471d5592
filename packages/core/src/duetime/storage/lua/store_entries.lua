#!lua flags=allow-oom
-- Stores entries, and removes the others of the sources being replaced. All or nothing.
-- ARGV: JSON of {entries, replaced (sources), guarded (sources that must keep a name in common),
--       live (sources of live daemons), reset, and on a second try unfired: name -> [cursor, first, last, count]}
-- Returns: JSON of {owned: name -> source}, {unrelated: source} or {uncounted: names}, having changed
--          nothing; else of {added, removed, retimed, edited}
--include entries
--include counts
local load = cjson.decode(ARGV[1])
local function set_of(items)
  local set = {}
  for _, item in ipairs(items) do set[item] = true end
  return set
end
local replaced, live = set_of(load.replaced), set_of(load.live)

local function may_take(owner, source)
  -- A code source is named after its module, which may have been renamed.
  local abandoned = sub(owner, 1, 5) == 'code:' and sub(source, 1, 5) == 'code:' and not live[owner]
  local copied = sub(owner, 1, 7) == 'resque:' -- Ruby's hash still has the entry
  return owner == source or replaced[owner] or abandoned or copied
end

local FIRST_NUMBER = 6
local FIELDS = {'source', 'definition', 'timing', 'zone', 'zone_given', 'cursor', 'next', 'removed_at',
  'anchor', 'quiet_until', 'revision', 'rows', 'horizon', 'succeeded', 'succeeded_at', 'backfills'}
local any_broken = redis.call('EXISTS', entries_broken) == 1

local function zone_for(entry, old)
  return (entry.zone_given or old[5] ~= '0') and entry.zone or old[4] -- else the first machine's zone stays
end

local function changes_timing(entry, old)
  return load.reset or old[3] ~= entry.timing or (entry.follows_zone and zone_for(entry, old) ~= old[4])
end

local stored, owned, kept_sources, uncounted = {}, {}, {}, {}
for _, entry in ipairs(load.entries) do
  local old = redis.pcall('HMGET', keys.entry .. entry.name, unpack(FIELDS))
  stored[entry.name] = old
  if old[1] then
    kept_sources[old[1]] = true
    if not may_take(old[1], entry.source) then owned[entry.name] = old[1] end
    -- Only the caller can count the due times of the old timing that no daemon has dealt with.
    if changes_timing(entry, old) and (tonumber(old[7]) or 0) <= now then uncounted[#uncounted + 1] = entry.name end
  end
end
if next(owned) then return cjson.encode({owned = owned}) end
for _, source in ipairs(load.guarded) do
  if not kept_sources[source] and redis.call('EXISTS', source_key(source)) == 1 then
    return cjson.encode({unrelated = source})
  end
end
if #uncounted > 0 and not load.unfired then return cjson.encode({uncounted = uncounted}) end

local report = {added = {}, removed = {}, retimed = {}, edited = {}}
local function note(change, name) report[change][name] = true end

local function restart_timing(name, cursor, next_due)
  local key = keys.entry .. name
  local read_cursor, first, last, count = unpack(load.unfired and load.unfired[name] or {})
  if read_cursor ~= cursor then -- a due time came, or a daemon did, in the moment since they were counted
    first, last, count = tonumber(next_due), tonumber(next_due), 1
  end
  if first and first <= now then
    add_row(name, {first, last, count, 'missed', 'scheduled', '', 0, 0, 'the timing changed first'})
    count_outcome('missed', count)
  end
  redis.call('HSETNX', key, 'horizon', start_from_now(name, cursor))
  if load.reset then
    redis.call('HDEL', key, 'active')
    redis.call('DEL', keys.also_active .. name)
  end
end

local function read_history(name)
  for _, row in ipairs(redis.call('LRANGE', keys.history .. name, 0, -1)) do assert(cjson.decode(row)[THROUGH]) end
end

-- Drops what cannot be read. Says whether the entry was broken, and so must be stored anew.
local function mend(name, old)
  local key, broken = keys.entry .. name, old.err or any_broken and redis.call('ZSCORE', entries_broken, name)
  if old.err then redis.call('DEL', key) end
  for i = FIRST_NUMBER, #FIELDS do
    if old[i] and not match(old[i], '^%d+$') then
      redis.call('HDEL', key, FIELDS[i])
      old[i], broken = false, true
    end
  end
  local newest = redis.pcall('LINDEX', keys.history .. name, -1)
  local suspect = broken or newest and (type(newest) == 'table' or sub(newest, 1, 1) ~= '[')
  if suspect and not pcall(read_history, name) then
    redis.call('DEL', keys.history .. name)
    redis.call('HSET', key, 'horizon', digits(now))
    return true
  end
  return broken
end

local function store(entry)
  local name, key, old = entry.name, keys.entry .. entry.name, stored[entry.name]
  local was_broken = mend(name, old)
  local source, definition, _, _, _, cursor, next_due, removed_at, anchor, quiet = unpack(old)
  local zone = zone_for(entry, old)
  local retimed = changes_timing(entry, old) or not (cursor and anchor and quiet)
    or (removed_at and now - removed_at > REMEMBER_MS)
  if entry.persist then redis.call('ZREM', entries_transient, name) else redis.call('ZADD', entries_transient, '+inf', name) end
  if entry.other_env then redis.call('HSET', key, 'other_env', '1') else redis.call('HDEL', key, 'other_env') end
  if source == entry.source and definition == entry.definition and zone == old[4] and not (retimed or was_broken) then
    if not entry.persist then changed(name) end
    return
  end

  note(not source and 'added' or retimed and 'retimed' or 'edited', name)
  if removed_at then
    redis.call('HDEL', key, 'removed_at')
    redis.call('PERSIST', key)
    redis.call('PERSIST', keys.history .. name)
  end
  if source then redis.call('SREM', source_key(source), name) end
  redis.call('SADD', source_key(entry.source), name)
  redis.call('ZADD', keys.entries, 0, name)
  redis.call('HSET', key, 'source', entry.source, 'definition', entry.definition, 'timing', entry.timing,
    'zone', zone, 'zone_given', entry.zone_given and '1' or '0', 'job', entry.job)
  if entry.expect then redis.call('HSET', key, 'expect', digits(entry.expect)) else redis.call('HDEL', key, 'expect') end
  if retimed then restart_timing(name, cursor, source and next_due) end
  changed(name)
end

for _, entry in ipairs(load.entries) do store(entry) end
for source in pairs(replaced) do
  for _, name in ipairs(redis.call('SMEMBERS', source_key(source))) do
    if not stored[name] then
      remove_entry(name)
      redis.call('SREM', source_key(source), name)
      note('removed', name)
    end
  end
end
wake('daemons', 'entries')
return cjson.encode(report)
