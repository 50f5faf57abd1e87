-- Rows as the first format wrote them. Never regenerate them.
INSERT INTO host VALUES ('dice', 'dice', zeroblob(32), 9, 1, 1798189200000);
INSERT INTO answers (epoch, answer) VALUES ('41', CAST('{"epoch":41,"weights":{"5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY":7}}' AS BLOB));
