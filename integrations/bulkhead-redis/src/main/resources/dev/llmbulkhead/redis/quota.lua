-- An allowance is a bucket, whose spent amount drains steadily, or a sliding window. A window keeps
-- its charges in slices, oldest first: the times of a slice's first and last charge, and their sum.

local SLICE, SLICE_SIZE, SLICES_IN_SPAN = '<ddd', 24, 256

-- Debt is at most one span's amount, and a guess has none. A rate of 0 keeps its count for later.
local function most_spent(a)
  return a.amount == 0 and NEVER or a.capacity + (a.advisory and 0 or a.amount)
end

local function drop_expired(a)
  local at = 1
  while at <= #a.slices do
    local _, last, sum = unpack_at(SLICE, a.slices, at)
    if last + a.span > now then
      break
    end
    a.spent, at = a.spent - sum, at + SLICE_SIZE
  end
  a.slices = string.sub(a.slices, at)
end

for _, a in ipairs(allowances) do
  if a.slices then
    drop_expired(a)
  else
    a.spent = max(0, min(a.spent, most_spent(a)) - max(0, now - a.as_of) * a.amount / a.span)
  end
  a.as_of = now
end

-- Books a charge, or a refund of the charge that was made at granted_at (0 for the latest).
local function book(a, change, granted_at)
  local slices = a.slices
  change = min(change, max(0, most_spent(a) - a.spent))
  if change == 0 then
    return
  end
  if not slices then
    a.spent = max(0, a.spent + change)
    return
  end
  for at = #slices - SLICE_SIZE + 1, 1, -SLICE_SIZE do
    local first, last, sum = unpack_at(SLICE, slices, at)
    if change > 0 then
      if now - first > a.span / SLICES_IN_SPAN then
        break
      end
      last = max(last, now)
    end
    if change > 0 or granted_at == 0 or granted_at >= first then
      change = max(change, -sum)
      a.spent = a.spent + change
      a.slices = string.sub(slices, 1, at - 1) .. pack(SLICE, first, last, sum + change)
        .. string.sub(slices, at + SLICE_SIZE)
      return
    end
  end
  if change > 0 then
    a.spent, a.slices = a.spent + change, slices .. pack(SLICE, now, now, change)
  end
end

-- Returns the time until an allowance has the wanted amount, if nothing more is booked.
local function wait_for(a, wanted)
  if a.amount == 0 then
    return NEVER
  end
  local lack = a.spent + wanted - a.capacity
  if lack <= 0 then
    return 0
  elseif not a.slices then
    return math.ceil(lack * a.span / a.amount)
  end
  for at = 1, #a.slices, SLICE_SIZE do
    local _, last, sum = unpack_at(SLICE, a.slices, at)
    lack = lack - sum
    if lack <= 0 then
      return last + a.span - now
    end
  end
  return a.span
end

-- Replaces the allowances. What was spent under a name stays spent, be it of a bucket or a window.
local function replace_allowances(next_ones)
  local before = {}
  for _, a in ipairs(allowances) do
    before[a.name] = a
  end
  allowances = next_ones
  for _, a in ipairs(allowances) do
    local old = before[a.name]
    a.spent, a.as_of, a.slices = 0, now, a.windowed and ''
    if old and old.slices and a.slices then
      a.spent, a.slices = old.spent, old.slices
      drop_expired(a)
    elseif old then
      book(a, math.ceil(old.spent), 0)
    end
  end
end

