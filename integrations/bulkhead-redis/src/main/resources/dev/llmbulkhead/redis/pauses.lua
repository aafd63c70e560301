-- The latest pause of each upstream, oldest first. They are only passed on, and deny no call.

local MOST_PAUSES = 64
-- A pause that has ended is kept this long, so that replicas hear of an early end.
local END_IS_NEWS_FOR = 60e6

local function read_table(field)
  local packed = redis.call('HGET', KEY, field)
  return packed and cmsgpack.unpack(packed) or {}
end

local function add_pause(upstream, length)
  local kept = {}
  for _, pause in ipairs(read_table('pauses')) do
    if pause.upstream ~= upstream and pause.ends + END_IS_NEWS_FOR > now then
      kept[#kept + 1] = pause
    end
  end
  if #kept >= MOST_PAUSES then
    table.remove(kept, 1)
  end
  last_pause_at = max(now, last_pause_at + 1)
  kept[#kept + 1] = {upstream = upstream, by = ME, at = last_pause_at, ends = now + length}
  redis.call('HSET', KEY, 'pauses', cmsgpack.pack(kept))
end

-- Returns the others' pauses since a time, packed for the reply.
local function pauses_since(told_at)
  local news = {}
  if told_at < last_pause_at then
    for _, pause in ipairs(read_table('pauses')) do
      if pause.at > told_at and pause.by ~= ME then
        news[#news + 1] = pack('<I4c0d', #pause.upstream, pause.upstream, max(0, pause.ends - now))
      end
    end
  end
  return pack('<I4', #news) .. table.concat(news)
end

