#!lua flags=allow-oom
-- A worker's one round trip: settles jobs that it held, then claims more. Safe to send twice.
-- ARGV: process id, lease (ms), claim token, how many to claim, the lists' kind, their names (JSON),
--       the number of plain successes, their slots, then (slot, verb, when, body, note) for the rest
-- Returns: Redis's time (µs), 1 if the lists ran dry, the claimed slots and payloads in turn,
--          and how many jobs the process now holds
--include settle
--include claim
local process, wanted, last_success = ARGV[1], tonumber(ARGV[4]), 7 + ARGV[7]
local held = keys.held .. process

if last_success > 7 then count_outcome('succeeded', redis.call('HDEL', held, unpack(ARGV, 8, last_success))) end
for i = last_success + 1, #ARGV, 5 do settle(held, unpack(ARGV, i, i + 4)) end

local names = cjson.decode(ARGV[6])
if wanted == 0 or #names == 0 then return {now_us, #names == 0 and 1 or 0, {}, redis.call('HLEN', held)} end
local claimed, ran_dry = claim(held, digits(now) .. '.' .. ARGV[3] .. '.', wanted, ARGV[5], names)
-- Held jobs always have a lease, even if their process was given up for dead.
if #claimed > 0 then redis.call('ZADD', keys.leases, 'GT', digits(now + ARGV[2]), process) end
return {now_us, ran_dry and 1 or 0, claimed, redis.call('HLEN', held)}
