-- +goose Up

-- With these, no poll reads more documents as history grows.
CREATE INDEX documents_by_signer ON documents (signer, kind, number);
CREATE INDEX open_disputes ON documents (number, digest) WHERE kind = 'dispute' AND (finding IS NULL OR finding ->> 'withheld');
