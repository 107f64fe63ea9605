package filestore

import "context"

// IsPrinted reports whether a file is stored as what a job printed.
func (s *Store) IsPrinted(ctx context.Context, key Key) bool {
	info, err := s.objects.GetInfo(ctx, key.name())
	return err == nil && (useOf(info) == Printed || useOf(info) == Copied)
}
