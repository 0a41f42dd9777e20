package memory

import (
	"testing"
	"testing/fstest"
)

func TestTheLastCacheIsTheLargestThatLinuxLists(t *testing.T) {
	const folder = "sys/devices/system/cpu/cpu0/cache/"
	listed := fstest.MapFS{
		folder + "index0/size": {Data: []byte("32K\n")},
		folder + "index2/size": {Data: []byte("8192K\n")},
		folder + "index3/size": {Data: []byte("\n")},
	}
	if got, without := largestCache(listed), largestCache(fstest.MapFS{}); got != 8<<20 || without != usualCache {
		t.Errorf("the cache has %d bytes, and %d where none is listed", got, without)
	}
}
