#!lua flags=no-writes
-- Returns: the numbers of delayed jobs, failed jobs and entries; how late the earliest delayed job
--          and the earliest entry are (ms); outcomes and their counts, in turn; some broken entries;
--          Redis's memory report
--include entries
local first_job = redis.call('ZRANGE', keys.due, 0, 0)[1]
local first_entry = redis.call('ZRANGEBYSCORE', entries_next, '(0', '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
local memory = redis.pcall('INFO', 'memory')
return {
  redis.call('ZCARD', keys.due), redis.call('ZCARD', keys.failures), redis.call('ZCARD', keys.entries),
  first_job and math.max(0, now - at_of(first_job)) or 0,
  first_entry and math.max(0, now - first_entry) or 0,
  redis.call('HGETALL', keys.counts),
  redis.call('ZRANGE', entries_broken, 0, 99),
  type(memory) == 'string' and memory or '',
}
