#!lua
-- Queues runs of an entry by hand: one now, or a backfill.
-- ARGV: name, kind, the backfills counted and the cursor when the history was read ('' for a manual run),
--       '1' if the entry's runs may overlap, the text before and after the row's number,
--       then (due time or '' for now, ref) for each run
-- Returns: 1, or 0 if the entry is gone, or another backfill or a daemon came first
--include entries
--include queues
local name, kind, entry, FIRST_RUN = ARGV[1], ARGV[2], keys.entry .. ARGV[1], 8
if not redis.call('ZSCORE', keys.entries, name) then return 0 end
if kind == 'backfill' then
  local backfills, cursor, backfilled = unpack(redis.call('HMGET', entry, 'backfills', 'cursor', 'backfilled'))
  local ahead = {}
  for i = FIRST_RUN, #ARGV, 2 do
    if tonumber(ARGV[i]) > tonumber(ARGV[4]) then ahead[#ahead + 1] = ARGV[i] end
  end
  if (backfills or '0') ~= ARGV[3] or (#ahead > 0 and cursor ~= ARGV[4]) then return 0 end
  redis.call('HINCRBY', entry, 'backfills', 1)
  if #ahead > 0 then
    redis.call('HSET', entry, 'backfilled', (backfilled or '') .. ' ' .. table.concat(ahead, ' '))
    changed(name) -- so that a plan made before this fires nothing
  end
end
local payloads = {}
for i = FIRST_RUN, #ARGV, 2 do
  payloads[#payloads + 1] = start_run(name, kind, tonumber(ARGV[i]) or now, ARGV[i + 1], {ARGV[6], ARGV[7]})
  if ARGV[5] ~= '1' then redis.call('HSET', keys.also_active .. name, ARGV[i + 1], ARGV[6]) end
end
dispatch(payloads)
return 1
