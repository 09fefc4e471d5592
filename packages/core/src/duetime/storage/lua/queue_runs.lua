#!lua
-- Queues runs of an entry by hand: one now, or a backfill.
-- ARGV: name, kind, the backfills counted when the history was read ('' for a manual run),
--       the text before and after the row's number, then (due time or '' for now, ref) for each run
-- Returns: 1, or 0 if the entry is gone or another backfill came first
--include entries
--include queues
local name, kind, entry = ARGV[1], ARGV[2], keys.entry .. ARGV[1]
if not redis.call('ZSCORE', keys.entries, name) then return 0 end
if ARGV[3] ~= '' then
  if (redis.call('HGET', entry, 'backfills') or '0') ~= ARGV[3] then return 0 end
  redis.call('HINCRBY', entry, 'backfills', 1)
end
local payloads = {}
for i = 6, #ARGV, 2 do
  payloads[#payloads + 1] = start_run(name, kind, tonumber(ARGV[i]) or now, ARGV[i + 1], {ARGV[4], ARGV[5]})
end
dispatch(payloads)
return 1
