#!lua flags=no-writes
-- Returns: Redis's time, the leader's id, (description, jobs held) for each live process,
--          and Resque's own workers ('host:pid:queue,queue')
--include keys
--include clock
local processes = {}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', keys.leases, digits(now), '+inf')) do
  local description = redis.call('HGET', keys.processes, id)
  if description then processes[#processes + 1] = {description, redis.call('HLEN', keys.held .. id)} end
end
local leader = redis.pcall('GET', keys.leader) -- a planted key of another type names nobody
return {now, type(leader) == 'string' and leader, processes, redis.call('SMEMBERS', keys.resque_workers)}
