#!lua flags=no-writes
-- ARGV: how many seconds to skip, and how many to count the jobs of
-- Returns: their jobs, and how many seconds follow them
--include resque
local last, jobs = ARGV[1] + ARGV[2] - 1, 0
for _, second in ipairs(redis.call('ZRANGE', resque.seconds, ARGV[1], digits(last))) do
  jobs = jobs + (tonumber(redis.pcall('LLEN', resque.delayed .. second)) or 0)
end
return {jobs, math.max(0, redis.call('ZCARD', resque.seconds) - last - 1)}
