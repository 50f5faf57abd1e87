-- Rows as the first format wrote them. Never regenerate them.
INSERT INTO challenges VALUES ('old', '{"Slug":"old","URL":"http://old.invalid","Token":"t","Percent":12.5,"Name":"Old","Image":"","Version":"1","Description":"","Status":"active"}');
INSERT INTO seals (epoch, sealed) VALUES (41, '{"epoch":41,"block":14760,"at":"2026-12-25T09:00:00Z",
  "hotkeys":{"5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY":0.125},"burn":0.875,
  "sources":[{"slug":"old","emission_percent":12.5,"weights":{"5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY":1},"ok":true,"error":null}]}');
