#!lua flags=no-writes
-- ARGV: history rows wanted of each, then which entries: 'named' and names; 'range', two bounds and
--       a count; 'due' and a count; 'coming', a due time, how many to skip and a count;
--       or 'expected' (those that may be overdue), how many to skip and a count
-- Returns: Redis's time (µs), the entries, and for 'due', the next due time and how many entries share it
--include entries
local by, names, next_due, sharing = ARGV[2], {}, false, 0
if by == 'named' then
  for i = 3, #ARGV do
    if redis.call('ZSCORE', keys.entries, ARGV[i]) then names[#names + 1] = ARGV[i] end
  end
elseif by == 'range' then
  names = redis.call('ZRANGEBYLEX', keys.entries, ARGV[3], ARGV[4], 'LIMIT', 0, ARGV[5])
elseif by == 'expected' then
  names = redis.call('ZRANGEBYSCORE', entries_expected, '-inf', digits(now), 'LIMIT', ARGV[3], ARGV[4])
elseif by == 'coming' then
  local first = redis.call('ZCOUNT', entries_next, '-inf', '(' .. ARGV[3]) + ARGV[4]
  local last = math.min(first + ARGV[5], redis.call('ZCOUNT', entries_next, '-inf', ARGV[3])) - 1
  if last >= first then names = redis.call('ZRANGE', entries_next, first, last) end
else
  names = redis.call('ZRANGEBYSCORE', entries_next, '-inf', digits(now), 'LIMIT', 0, ARGV[3])
  next_due = redis.call('ZRANGEBYSCORE', entries_next, '(' .. digits(now), '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
  sharing = next_due and redis.call('ZCOUNT', entries_next, next_due, next_due) or 0
end
local entries, history_rows = {}, tonumber(ARGV[1])
for i, name in ipairs(names) do entries[i] = read_entry(name, history_rows) end
return {now_us, entries, next_due or false, sharing}
