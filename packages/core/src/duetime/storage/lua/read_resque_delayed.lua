#!lua flags=no-writes
-- Reads a page of Ruby's delayed jobs, earliest first.
-- ARGV: the score to start from, how many jobs of the first second to skip, '1' for due jobs only
-- Returns: Redis's time (µs); (member, score, jobs skipped, jobs, 1 if more may follow) for each second;
--          the first score not yet due, or nil; the names of the jobs that have queueing hooks
--include resque
local MAX_SECONDS, MAX_JOBS, MAX_BYTES, STEP = 200, 400, 500000, 20
local present = digits(now / 1000)
local found = redis.call('ZRANGEBYSCORE', resque.seconds, ARGV[1], ARGV[3] == '1' and present or '+inf',
  'WITHSCORES', 'LIMIT', 0, MAX_SECONDS)
local seconds, count, bytes = {}, 0, 0
local function has_room() return count < MAX_JOBS and bytes < MAX_BYTES end
for i = 1, #found, 2 do
  local skip, jobs, more = found[i + 1] == ARGV[1] and tonumber(ARGV[2]) or 0, {}, true
  while more and has_room() do
    local step = redis.pcall('LRANGE', resque.delayed .. found[i], skip + #jobs, skip + #jobs + STEP - 1)
    for _, job in ipairs(step) do
      jobs[#jobs + 1], count, bytes = job, count + 1, bytes + #job
    end
    more = #step == STEP
  end
  seconds[#seconds + 1] = {found[i], found[i + 1], skip, jobs, more}
  if not has_room() then break end
end
local upcoming = redis.call('ZRANGEBYSCORE', resque.seconds, '(' .. present, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
return {now_us, seconds, upcoming or false, count > 0 and redis.call('SMEMBERS', keys.hooked) or {}}
