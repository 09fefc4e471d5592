-- Redis's clock, the only one that decides what is due.
local time = redis.call('TIME')
local now_us = time[1] * 1000000 + time[2]
local now = math.floor(now_us / 1000)

local function digits(number) return string.format('%d', number) end

-- `when` is a moment, or a delay if it is too small to be one. Delays round up: never early.
local function moment_of(when)
  when = tonumber(when)
  return when < 1e12 and now + 1 + when or when
end
