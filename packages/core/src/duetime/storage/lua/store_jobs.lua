#!lua
-- Stores new jobs, delayed or ready.
-- ARGV: how ('plain', or 'replace' or 'keep' for permanent ids), the job's name if it has
--       queueing hooks (a line feed if the caller cannot know), then each `when` followed by the bodies that it holds for
--include store
local COMMA = 44 -- a body starts with one
local how, hooked, byte = ARGV[1], ARGV[2], string.byte
if hooked == '\n' then
  through_hooks = redis.call('EXISTS', keys.hooked) == 1
elseif hooked ~= '' then
  redis.call('SADD', keys.hooked, hooked)
end

local delayed, ready = {}, {}
local when, head, payloads
for i = 3, #ARGV do
  local text = ARGV[i]
  if byte(text) ~= COMMA then
    when, head, payloads = text, head_for(text), text == '' and ready or delayed
  elseif how == 'plain' then
    payloads[#payloads + 1] = head .. text
  else
    store_one(when, text, how == 'replace')
  end
end
place(delayed, ready)
