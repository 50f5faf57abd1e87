-- Rows as the first format wrote them. Never regenerate them.
UPDATE host SET seed = zeroblob(32), arrivals = 9, round = 1, opened = 1798189200000;
