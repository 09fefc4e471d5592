#!lua
-- Stores new jobs, delayed or ready.
-- ARGV: how ('plain', or 'replace' or 'keep' for permanent ids), the job's name if it has
--       queueing hooks, then (when, body) for each job
--include store
local how, hooked = ARGV[1], ARGV[2]
if hooked ~= '' then redis.call('SADD', keys.hooked, hooked) end

local delayed, ready = {}, {}
for i = 3, #ARGV, 2 do
  local when, body = ARGV[i], ARGV[i + 1]
  if how ~= 'plain' then
    store_one(when, body, how == 'replace')
  elseif when == '' then
    ready[#ready + 1] = payload_for(when, body)
  else
    delayed[#delayed + 1] = payload_for(when, body)
  end
end
place(delayed, ready)
