-- One exchange with a replica's usage store. UsageExchange.java writes the arguments.
--
--   ARGV[2]  a header, and the counters that the operations name by their position
--   ARGV[3]  the operations, in order; they name keys by their position
--
-- A replica has one exchange on its way at a time. The reply to its latest is kept, so a repeat
-- gets that again and changes nothing. An empty reply says that nothing was done, because the
-- replica's lease has ended. It then opens a new lease, and restores its holds under that. Any
-- other reply begins with whether there were operations, and the news for the replica's copies.
-- Nothing is done either for a replica that has yet to hear that the server has lost data.

local SET_HOLD, ADD, ASK, READ, RESET, SET_LIMITS, PAGE, ANSWER, RESTORE =
  0, 1, 2, 3, 4, 5, 6, 7, 8
local GRANTED, DENIED, GUESSED_WRONG = '\0', '\1', '\2'
local MINUTE, MOST_RANKED, SLICES_IN_RANKING = 60000, 10000, 9

local header, request = ARGV[2], ARGV[3]
local seq, lease, lease_length, confirmed, known_generation, known_edits, at =
  unpack_at('<dddddd', header)
local LAST_REPLY = ME .. ':reply'

local record = redis.call('HGET', REPLICAS, ME)
local last_seq, last_lease, lease_ends = 0, 0, 0
if record then
  last_seq, last_lease, lease_ends = unpack_at(REPLICA, record)
end
if seq == last_seq then
  return redis.call('HGET', REPLICAS, LAST_REPLY)
end
if seq < last_seq then
  return ''
end
check_generation(known_generation, last_seq < confirmed)
-- A lease has the number of the exchange that opens it.
local goes_on = seq == last_seq + 1 and lease == last_lease and lease_ends > server_now
if known_generation > 0 and known_generation ~= generation then
  request, lease = '', 0
elseif not (goes_on or lease == seq) then
  return ''
end
leases[ME] = lease

local counters = {}
while at <= #header do
  local name, width, length, spends
  name, width, length, spends, at = unpack_at('<I4c0ddB', header, at)
  -- What has lapsed is kept a little longer, for replicas whose clocks are behind.
  counters[#counters + 1] = {name = name, grants = '+' .. name, width = width, length = length,
    spends = spends == 1, grace = min(MINUTE, floor(length / 16))}
end

-- The replies to the operations of one question make up its answer.
local answers, answer, rankings = {}, '', {}

local function reply_with(account)
  local stored = packed(account)
  answer = answer .. pack(TEXT, #stored, stored)
end

local function rank(index, count, counter, ranking)
  if ranking > 0 then
    rankings[ranking] = rankings[ranking] or {counter = counter, counts = {}}
    rankings[ranking].counts[index] = count
  end
end

local function charge(index, count, counter, ranking, due, life, low, high)
  add(count, counter, due, life, low, high)
  note_added(account_at(index), count, counter, due, low, high)
  if low + high * WORD > 0 then
    rank(index, count, counter, ranking)
  end
end

local function restore(index)
  local account = account_at(index)
  local stored, size
  stored, size, at = unpack_at('<I4c0I4', request, at)
  local copy = parsed(stored)
  for _ = 1, size do
    local counter, ranking
    counter, ranking, at = unpack_at('<I4I4', request, at)
    local count = restore_count(account, copy, counters[counter])
    if count and count.low + count.high * WORD > 0 then
      rank(index, count, counters[counter], ranking)
    end
  end
  restore_terms(account, copy)
end

-- Returns whether a draw fits, and what is used and held less what is granted, roughly.
local function weigh(account, counter, now, due, limit_low, limit_high, most_low, most_high)
  local count, held_low, held_high = find(account, counter.name), 0, 0
  if count then
    rewind(account, count, counter, due)
    local others = count.others
    held_low = count.my_low + (others and others.low or 0)
    held_high = count.my_high + (others and others.high or 0)
  end
  local spent_low, spent_high = spent_at(count, counter, now)
  local granted_low, granted_high = spent_at(find(account, counter.grants), counter, now)
  local low, high = limit_low + granted_low - spent_low, limit_high + granted_high - spent_high
  return low + high * WORD > 0
    and low - held_low - most_low + (high - held_high - most_high) * WORD >= 0,
    spent_low + held_low - granted_low + (spent_high + held_high - granted_high) * WORD
end

local function take(draw, now)
  local index, counter, ranking, due, low, high = unpack(draw)
  local count = count_to_change(account_at(index), counter.name)
  local given = max(due, newest_due(count))
  if not counter.spends then
    count.my_low, count.my_high, low, high = count.my_low + low, count.my_high + high, 0, 0
  end
  charge(index, count, counter, ranking, given, due - now, low, high)
  return given
end

local function ask(tenant)
  local now, is_trial, plan, guess, size
  now, is_trial, plan, guess, size, at = unpack_at('<dBI4c0I4c0I4', request, at)
  local draws, lacking = {}, nil
  for i = 1, size do
    local index, counter, ranking, due, limit_low, limit_high, low, high
    index, counter, ranking, due, limit_low, limit_high, low, high, at =
      unpack_at('<I4I4I4dI4i4I4i4', request, at)
    counter = counters[counter]
    local fits, taken = weigh(account_at(index), counter, now, due, limit_low, limit_high, low, high)
    draws[i] = {index, counter, ranking, due, low, high, taken, fits}
    lacking = lacking or not fits
  end
  if guess ~= tenant.limits then
    answer = GUESSED_WRONG .. pack(TEXT, #tenant.limits, tenant.limits)
    return
  end
  local takes = not lacking and is_trial == 0
  answer = lacking and DENIED or GRANTED
  for i = 1, size do
    local draw = draws[i]
    answer = answer .. pack('<ddB', takes and take(draw, now) or draw[4], draw[7],
      draw[8] and 1 or 0)
    if not draw[8] then
      reply_with(account_at(draw[1]))
    end
  end
  if takes and plan ~= '' and plan ~= tenant.plan and tenant[1] then
    tenant.plan, tenant.changed = plan, true
  end
end

local function read_page(ranking)
  local first, last
  first, last, at = unpack_at('<I4I4', request, at)
  local found = redis.call('ZREVRANGE', ranking, first, last, 'WITHSCORES')
  local page = {}
  for i = 1, #found, 2 do
    page[#page + 1] = pack('<I4c0d', #found[i], found[i], tonumber(found[i + 1]))
  end
  answer = table.concat(page)
end

at = 1
while at <= #request do
  local operation, index, counter
  operation, index, at = unpack_at('<BI4', request, at)
  if operation == ASK then
    ask(account_at(index))
  elseif operation == ANSWER then
    answers[#answers + 1], answer = pack(TEXT, #answer, answer), ''
  elseif operation == SET_HOLD then
    local low, high
    counter, low, high, at = unpack_at('<I4I4i4', request, at)
    local count = count_to_change(account_at(index), counters[counter].name)
    count.my_low, count.my_high = low, high
  elseif operation == ADD then
    local ranking, due, life, low, high
    counter, ranking, due, life, low, high, at = unpack_at('<I4I4ddI4i4', request, at)
    counter = counters[counter]
    local count = count_to_change(account_at(index), counter.name)
    charge(index, count, counter, ranking, due, life, low, high)
    if sub(counter.name, 1, 1) == '+' then
      announce_edit(index)
    end
  elseif operation == READ then
    reply_with(account_at(index))
  elseif operation == RESET then
    counter, at = unpack_at('<I4', request, at)
    reset(count_to_change(account_at(index), counters[counter].name))
    note_reset(account_at(index), counters[counter])
    announce_edit(index)
  elseif operation == SET_LIMITS then
    local scope, limits
    scope, limits, at = unpack_at('<I4c0I4c0', request, at)
    set_limits(account_at(index), scope, limits)
    note_until(account_at(index), WAS_LIMITED .. scope, server_now + LIMITS_NOTED)
    announce_edit(index)
  elseif operation == RESTORE then
    restore(index)
  elseif operation == PAGE then
    read_page(KEYS[index])
  end
end

save_accounts()
local news = news_since(known_generation == generation and known_edits or edits)
local reply = pack('<BI4c0', request == '' and 0 or 1, #news, news) .. table.concat(answers)
redis.call('HSET', REPLICAS, ME, pack(REPLICA, seq, lease, server_now + lease_length),
  LAST_REPLY, reply)
if floor(lease_ends / MINUTE) ~= floor((server_now + lease_length) / MINUTE) then
  redis.call('PEXPIRE', REPLICAS, lifetime(server_now + DAY))
end

-- A newcomer drops the records of replicas that have been silent for a day.
for _, field in ipairs(record and {} or redis.call('HKEYS', REPLICAS)) do
  if #field == #ME then
    local _, _, ends = unpack_at(REPLICA, redis.call('HGET', REPLICAS, field))
    if ends + DAY < server_now then
      redis.call('HDEL', REPLICAS, field, field .. ':reply')
    end
  end
end

-- A tenant's score is its sum at its latest charge, and so never less than its sum at any later time.
for index, charged in pairs(rankings) do
  local ranking, scores, keep = KEYS[index], {}, 0
  for account, count in pairs(charged.counts) do
    scores[#scores + 1] = string.format('%.0f', count.low + count.high * WORD)
    scores[#scores + 1] = sub(KEYS[account], #REPLICAS + #':t:' + 1)
    keep = max(keep, count.keep)
  end
  if redis.call('ZADD', ranking, unpack(scores)) > 0 then
    redis.call('ZREMRANGEBYRANK', ranking, '0', -MOST_RANKED - 1)
    keep = keep + SLICES_IN_RANKING * charged.counter.width
    if redis.call('PTTL', ranking) < keep - server_now then
      redis.call('PEXPIRE', ranking, lifetime(keep))
    end
  end
end

return reply
